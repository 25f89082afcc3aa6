"""Gives workers a large value once, through a file, where an argument is sent with every task."""

import pickle
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

from cds_service.cohort import spill
from cds_service.cohort.workers import CohortError
from fhir_mapping.terminology import Terminology, default_terminology


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """Leave out the standard code lists, which a worker has already or can load as fast."""
        is_standard = type(value) is Terminology and value is default_terminology()
        return (default_terminology, ()) if is_standard else NotImplemented


def send(folder: Path, value: object) -> Path:
    """Save a value in the run's private folder, and return the path to give to `receive`."""
    _Pickler(data := BytesIO()).dump(value)
    return spill.save(folder, [data.getvalue()])


@lru_cache(maxsize=2)
def receive(path: Path) -> Any:
    try:
        return pickle.loads(path.read_bytes())
    except (FileNotFoundError, PermissionError) as error:
        raise CohortError(
            f"a worker cannot read {path.parent} ({error.strerror}). Workers must run as the same "
            "user, and see the same folders at the same paths."
        ) from None
