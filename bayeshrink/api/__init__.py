"""What users call. These classes check arguments, put on labels, and hand over."""
