"""Saved fits. docs/file-format.md specifies the format."""
