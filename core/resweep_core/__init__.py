"""The science and the search of resweep, free of Ray and SQL."""
