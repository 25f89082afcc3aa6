"""A public page for each score, made from what the score declares about itself."""
