"""COPD case-finding: who may have it without a diagnosis."""
