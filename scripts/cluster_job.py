#!/usr/bin/env python
"""A whole job on a Dask cluster: convert a matrix, fit a model, score it and save it.

    python scripts/cluster_job.py tcp://10.0.0.5:8786 gtex.gct.gz attributes.txt SMTSD results

Every path must be one that the workers can reach too: on a shared disk, or an ``s3://`` URL.
"""

import argparse

from distributed import Client
from sklearn.pipeline import make_pipeline

import bigex as bx

parser = argparse.ArgumentParser(
    description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
)
parser.add_argument("scheduler", help="the scheduler's address")
parser.add_argument("matrix", help="counts, TPM or RPKM, in any format that bigex converts")
parser.add_argument("samples", help="a sample table")
parser.add_argument("label", help="its column to predict")
parser.add_argument("out", help="a folder for the store and the model")
given = parser.parse_args()

with Client(given.scheduler, timeout=10) as client:
    client.wait_for_workers(1)
    X = bx.convert(given.matrix, f"{given.out}/matrix.zarr", samples=given.samples)
    labelled = X[X[given.label].notnull()]
    train, test = bx.train_test_split(labelled, test_size=0.3, stratify=given.label, random_state=0)
    model = make_pipeline(
        bx.Log2(),
        bx.SumFilter(500),
        bx.QuantileNormalizer(),
        bx.VarianceFilter(1),
        bx.StandardScaler(),
        bx.PCA(50),
        bx.KNeighborsClassifier(3),
    )
    accuracy = model.fit(train, train[given.label]).score(test, test[given.label])
    bx.save_model(model, f"{given.out}/model")
    print(f"accuracy {accuracy:.4f}")
