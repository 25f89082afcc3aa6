"""The account of an assessment that the app shows, the note copies and a RiskAssessment saves.

What is said and what is withheld are decided here, so that those three cannot differ.
"""
