"""The data, models and search of resweep, as a library that uses neither Ray nor SQL."""
