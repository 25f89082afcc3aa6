"""Resources become small dated facts, each pointing at its resource."""
