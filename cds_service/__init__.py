"""Everything that faces a person or an EHR."""
