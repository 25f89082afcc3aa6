"""Every topic, by id, in the order in which surfaces show them."""

from cds_service.advice.af_case_finding.topic import AF_CASE_FINDING
from cds_service.advice.anticoagulant_safety.topic import ANTICOAGULANT_SAFETY
from cds_service.advice.copd.topic import COPD
from cds_service.advice.stroke_prevention.topic import STROKE_PREVENTION

TOPICS = {
    topic.id: topic for topic in (STROKE_PREVENTION, ANTICOAGULANT_SAFETY, COPD, AF_CASE_FINDING)
}
