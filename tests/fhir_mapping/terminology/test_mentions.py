"""The diagnoses that a text mentions, each beside wording that must stay quiet."""

import pytest

from fhir_mapping.terminology import default_terminology

AF, STROKE = "atrial_fibrillation", "stroke_ischaemic"
mentioned = default_terminology().diagnosis_mentioned


@pytest.mark.parametrize(
    ("text", "concepts"),
    [
        ("Atrial fibrillation, rate controlled", {AF}),
        ("Known AF on bisoprolol", {AF}),
        ("Atrial fibrillation, not on anticoagulation", {AF}),
        ("Atrial fibrillation without rapid response", {AF}),
        ("AF - no anticoagulant", {AF}),
        ("Not anticoagulated, atrial fibrillation since May", {AF}),
        ("No warfarin for atrial fibrillation", {AF}),
        ("No stroke but paroxysmal AF", {AF}),
        ("No stroke; AF", {AF}),
        ("AF, possible stroke", {AF}),
        ("AF, lives with daughter", {AF}),
        ("AF with high stroke risk", {AF}),
        ("Stroke prevention in atrial fibrillation", {AF}),
        ("Left MCA stroke due to AF", {AF, STROKE}),
        ("Non-insulin dependent type 2 diabetes, diet only", {"diabetes_type2"}),
        ("Non-valvular AF (new)", {AF}),
        ("Hypertension, pulmonary hypertension", {"hypertension"}),
        ("H/O stroke, left side", {STROKE, "past_event"}),
    ],
)
def test_a_name_within_other_words_is_mentioned(text, concepts):
    assert mentioned(text) == concepts


@pytest.mark.parametrize(
    "text",
    [
        *("No evidence of atrial fibrillation", "No known AF", "Negative for atrial fibrillation"),
        *("No history of stroke, TIA or AF", "Denies chest pain, stroke or AF", "AF: no"),
        *("Atrial fibrillation ruled out", "Atrial fibrillation was not detected", "AF excluded"),
        *("Atrial fibrillation, ruled out", "Palpitations without atrial fibrillation"),
        *("?AF", "AF?", "r/o AF", "Rule out atrial fibrillation", "Suspected paroxysmal AF"),
        *("Atrial fibrillation (suspected)", "At risk for stroke", "Screening for AF"),
        *("Family history of stroke, diabetes", "Mother has AF", "Stroke in father", "FHx: AF"),
        *("Atrial fibrillation (mother)", "Stroke-like episode", "Heart failure education"),
        *("Pulmonary hypertension, mild", "Diabetes insipidus", "Pre-diabetes", "Heat stroke"),
        *("Not in atrial fibrillation", "No longer in AF", "AF - no evidence on ECG"),
        *("Fat pad atrophy", "Knee pain", "Trace of oedema", "Weight loss", "", "?"),
    ],
)
def test_a_negation_doubt_relative_or_look_alike_mentions_nothing(text):
    assert not mentioned(text)
