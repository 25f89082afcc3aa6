"""The patient's page: its views, and what they lay out."""
