import pytest

MARKUP = ["<img src=x onerror=window.ran=1>", r"$\frac{a$_%&#", "=1+1", "_g</pre><script>ran=1</script>"]


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def sweep(train, sdss, tmp_path_factory):
    """Trees and a network, with markup in the names of bands, catalogue and folder. Returns folder and outcome."""
    folder = tmp_path_factory.mktemp("reports") / "<b>a&b_%"
    bands = ",".join(f"'{name}'" for name in [*MARKUP, "z", "J", "H", "K"])
    names = [f"catalog.bands=[{bands}]", f"catalog.name='{MARKUP[0]}'", "catalog.cuts=['mag_r < 17.7']"]
    outcome = train(f"'{folder}'", "-m", "model=lgbm,mlp", "data=pca", "report=true", "++model.folds=1", *names)
    assert outcome.code == 0 and "Warning" not in outcome.err, outcome.err
    return folder, outcome
