"""Scores for the risk of major bleeding on anticoagulation."""
