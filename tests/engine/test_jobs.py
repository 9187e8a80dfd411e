import os

import joblib
import numpy as np
import pytest
from matrices import labelled
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_info, threadpool_limits

import bigex as bx
from bigex.engine import budget
from bigex.engine.threads import blas_threads
from bigex.options import get_options


def in_workers(function):
    return joblib.Parallel(2)(joblib.delayed(function)() for _ in range(4))


def test_workers_get_the_settings_of_the_moment_and_share_the_budget(tmp_path):
    def look():
        return os.getpid(), get_options().scratch, budget.cores(), budget.room()

    with bx.set_options(memory="6GiB", threads=4, scratch=tmp_path):
        whole = budget.room()
        for pid, scratch, cores, room in in_workers(look):
            assert (pid != os.getpid(), scratch, cores) == (True, tmp_path, 2)
            assert whole / 4 < room < whole / 2
    for _, scratch, _, room in in_workers(look):
        assert scratch is None
        assert room < 0.6 * budget.room()


def test_jobs_take_turns_where_the_budget_holds_no_workers(caplog):
    X, y = labelled(np.arange(60.0).reshape(20, 3)), np.arange(20) % 2
    model, just_enough = bx.KNeighborsClassifier(1), 2**40
    with bx.set_options(memory=just_enough):
        just_enough -= budget.room() - 300 * budget.MiB
    with bx.set_options(memory=just_enough):
        places = cross_val_score(model, X, y, scoring=lambda *_: os.getpid(), n_jobs=4)
        assert os.getpid() not in in_workers(os.getpid)
    assert set(places) == {os.getpid()}
    assert "take turns" in caplog.text


def test_a_worker_names_a_budget_for_all_of_them():
    with bx.set_options(memory="700MiB"), pytest.raises(bx.BigexError, match="fewer than 2 jobs"):
        in_workers(budget.check_budget)


def test_caps_on_blas_may_end_in_any_order():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        first, second = blas_threads(1), blas_threads(1)
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in counts()
        second.__exit__(None, None, None)
        assert counts() == {2}
