"""Case-finding for a whole population, in bounded memory, on any number of workers."""
