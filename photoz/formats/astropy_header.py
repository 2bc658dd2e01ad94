"""The YAML header in which astropy keeps column types and units, in ECSV, HDF5 and Parquet files."""

from typing import Any

import yaml


def read_header(text: str) -> dict[str, Any]:
    """Every value comes back as text, and no tag is acted on."""
    try:
        header = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError("its YAML header is not valid") from error
    columns = header.get("datatype") if isinstance(header, dict) else None
    if not columns or not all(isinstance(column, dict) and {"name", "datatype"} <= set(column) for column in columns):
        raise ValueError("its YAML header does not give each column's name and datatype")
    return header


def declared_units(text: str) -> dict[str, str]:
    return {column["name"]: column["unit"] for column in read_header(text)["datatype"] if "unit" in column}
