"""The US and EU labels of the oral anticoagulants, as tables, and how they apply to one patient.

`regimens`, `interactions` and `limits` hold the rows, in the terms of `criteria` and `model`.
`reading` applies them. Every row is from secondary copies of a label, and none was checked against
an original. docs/reference/checks.md is generated from the rows.
"""
