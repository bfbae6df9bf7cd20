"""Floor plans from the competition's metadata folders."""

import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from competitions.indoor.layout import map_folder
from framework.errors import MedalkitError
from framework.postprocess.floor_plan import FloorPlan

CELL = 0.25  # metres


def floor_plan(root: Path, site: str, floor: int) -> FloorPlan | None:
    """The outline less the shops, in the waypoints' metres; None for a floor without a map."""
    if (folder := map_folder(root, site, floor)) is None:
        return None
    info_file, map_file = folder / "floor_info.json", folder / "geojson_map.json"
    if not (info_file.is_file() and map_file.is_file()):
        return None
    try:
        info = json.loads(info_file.read_bytes())["map_info"]
        size = np.array([info["width"], info["height"]], float)
        outline, *shops = (_polygons(feature["geometry"]) for feature in json.loads(map_file.read_bytes())["features"])
        extent = np.concatenate([rings[0] for rings in outline])
    except (KeyError, TypeError, ValueError) as error:
        raise MedalkitError(
            f"{folder}: cannot read floor_info.json and geojson_map.json ({error!r}). "
            "Restore them, or remove them to work without this floor's map."
        ) from error

    # Longitude and latitude become metres by stretching the outline's bounding box over the floor's size.
    origin, scale = extent.min(0), size / np.ptp(extent, axis=0)
    image = Image.new("1", tuple(np.ceil(size / CELL).astype(int).tolist()))
    draw, corners = ImageDraw.Draw(image), []
    for polygons, walkable in [(outline, True), *((shop, False) for shop in shops)]:
        for rings in polygons:
            for number, ring in enumerate(rings):
                corners.append((ring - origin) * scale)
                draw.polygon((corners[-1] / CELL).ravel().tolist(), fill=walkable == (number == 0))  # then holes
    return FloorPlan(np.asarray(image).T, CELL, np.concatenate(corners))


def _polygons(geometry: dict) -> list[list[np.ndarray]]:
    """A GeoJSON geometry as polygons, each a list of (n, 2) rings. Points and lines enclose nothing."""
    polygons = {"Polygon": [geometry["coordinates"]], "MultiPolygon": geometry["coordinates"]}.get(geometry["type"], [])
    return [[np.array(ring, float)[:, :2] for ring in rings] for rings in polygons]
