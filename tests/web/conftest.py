import uuid

import pytest
from web.served import serving, two_camps

import coterie
from coterie.models import MODELS


@pytest.fixture(scope="module")
def app(connection, bare_cli):
    study = coterie.Study(f"test-{uuid.uuid4().hex[:12]}")
    try:
        study.ingest(**two_camps())
        for model in MODELS:
            study.infer(model)
        with serving(bare_cli, study) as served:
            yield served
    finally:
        study.drop()
