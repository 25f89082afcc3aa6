"""Anticoagulant safety: what is unsafe about an anticoagulant, on a chart or on an order."""
