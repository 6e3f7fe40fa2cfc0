"""Frames of any library, in memory or in partitions, read as chunks of plain columns."""
