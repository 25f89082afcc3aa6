"""Published risk scores as plain functions: numbers in, numbers out."""
