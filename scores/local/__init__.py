"""Models that a site trained with `riskcards fit`: their file format, and their use as scores."""
