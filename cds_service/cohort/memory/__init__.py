"""What a programme keeps between runs: who was listed, and what staff decided."""
