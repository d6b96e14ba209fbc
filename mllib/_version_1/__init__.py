"""What files of format version 1 need in order to open. Nothing that we write today uses it."""
