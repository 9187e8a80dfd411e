"""Draw the pictures in docs/images from simulated data. Needs the extra ``dev``, and Chromium."""

import contextlib
import io
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from PIL import Image
from playwright.sync_api import sync_playwright
from sklearn.pipeline import make_pipeline

import bigex as bx

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def save(name: str, png: bytes) -> None:
    """Save with a palette, which keeps the file small."""
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.quantize(256, Image.Quantize.FASTOCTREE).save(IMAGES / f"{name}.png", optimize=True)


def save_figure(name: str) -> None:
    plt.savefig(png := io.BytesIO(), dpi=100)
    plt.close()
    save(name, png.getvalue())


def draw_plots() -> None:
    X = bx.simulate(3000, 4000, random_state=0).load()
    model = make_pipeline(
        bx.Log2(), bx.SumFilter(500), bx.QuantileNormalizer(), bx.StandardScaler()
    ).fit(X)
    bx.plot.density(model[:2].transform(X), model[:3].transform(X))
    save_figure("density")

    scaled = model.transform(X)
    bx.plot.pca(scaled, color="tissue")
    save_figure("pca")

    brains = scaled[scaled["family"] == "Brain"]
    train, test = bx.train_test_split(brains, test_size=0.3, stratify="tissue", random_state=0)
    predicted = bx.KNeighborsClassifier(3).fit(train, train["tissue"]).predict(test)
    bx.plot.confusion(test["tissue"], predicted)
    save_figure("confusion")

    few = model[:3].transform(X[:200])
    bx.plot.volcano(bx.differential_expression(few, "family", case="Gut", control="Gland"))
    save_figure("volcano")


def faulty_cohort() -> xr.DataArray:
    """Counts with sex genes, a degraded and a shallow sample, a swapped tissue and a wrong sex."""
    X, rng = bx.simulate(48, 8000, random_state=1, counts=True).load(), np.random.default_rng(0)
    is_male = rng.random(len(X)) < 0.5
    X[:, :2] = rng.poisson(
        np.where(np.c_[~is_male, is_male], 9000, 8) * rng.lognormal(0, 0.4, (48, 2))
    )
    X[5] = rng.poisson(X[5] * 2 ** rng.normal(-1, 1.5, 8000))
    X[17] = rng.poisson(X[17] / 30)
    X["tissue"].values[30] = X["tissue"].values[X["family"] != X["family"][30]][0]
    is_male[40] ^= True
    genes = ["XIST", "RPS4Y1", *X["gene"].values[2:]]
    sex = "sample", np.where(is_male, "M", "F")
    return X.drop_vars(["family", "donor"]).assign_coords(gene=genes, sex=sex)


def draw_tutorial() -> None:
    text = (IMAGES.parent / "tutorial.md").read_text()
    names: dict[str, object] = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.S | re.M):
            if language == "sh":
                subprocess.run(["sh", "-ec", code], check=True)
            else:
                exec(code, names)
        for picture in Path().glob("*.png"):
            save(picture.stem, picture.read_bytes())


def photograph(name: str, command: str, hidden: str, X: xr.DataArray | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if X is not None:
            bx.write(X, "cohort.zarr")
        subprocess.run([sys.executable, "-m", "bigex", *command.split(), "--quiet"], check=True)
        [report] = Path(folder).rglob("report.html")
        with sync_playwright() as driver:
            quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
            page = browser.new_page(viewport={"width": 1240, "height": 800}, offline=True)
            page.goto(report.as_uri())
            page.add_style_tag(content=f"{hidden} {{ display: none }}")
            save(name, page.screenshot(full_page=True))


if __name__ == "__main__":
    draw_plots()
    draw_tutorial()
    bx.plot.qc(cohort := faulty_cohort(), "tissue")
    save_figure("qc")
    bx.plot.heatmap(cohort, 30, annotations=["tissue", "sex"])
    save_figure("heatmap")
    photograph("report", "demo", "#genes ~ section, #classes h3, .mistakes")
    photograph("quality", "qc cohort.zarr --by tissue --out qc", "#samples ~ section", cohort)
