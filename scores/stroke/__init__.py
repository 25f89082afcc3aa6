"""Scores for the risk of stroke without anticoagulation."""
