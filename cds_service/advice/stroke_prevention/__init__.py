"""Stroke prevention in atrial fibrillation: who needs an anticoagulation review."""
