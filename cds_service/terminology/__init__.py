"""What is behind `riskcards terminology`: looking up the maps, and auditing an export."""
