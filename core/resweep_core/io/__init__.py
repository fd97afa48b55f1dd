"""Reading files and data frames into datasets."""
