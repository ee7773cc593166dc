import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

LINES = ["Hello Vulkan world", "Second line 2048"]
EXIF_ORIENTATION = 0x0112


@pytest.fixture(scope="session")
def models(root):
    for source in ("ppocrv5", "ppocrv5_for_tests"):
        result = subprocess.run(
            [sys.executable, root / "examples/get_models.py", source], capture_output=True, text=True
        )
        if result.returncode == 0:
            return result.stdout.strip()
    pytest.skip(f"the models cannot be fetched: {result.stderr}")


@pytest.fixture
def read(run, models):
    """The lines of each picture."""

    def read_pictures(*arguments):
        output = run("ppocrv5", "--models", models, "--json", *arguments).stdout
        return [[line["text"] for line in json.loads(page)["lines"]] for page in output.splitlines()]

    return read_pictures


@pytest.fixture
def page():
    picture = Image.new("L", (320, 128), 255)
    ImageDraw.Draw(picture).text((16, 16), "\n".join(LINES), 0, ImageFont.load_default(28), spacing=20)
    return picture


def test_finds_the_expected_text_in_photos(read, shared):
    lines = (shared / "ocr/expected.txt").read_text(encoding="utf-8").splitlines()
    expected = {name: phrases for name, *phrases in (line.split() for line in lines if not line.startswith("#"))}
    pages = read("--cpu", *(shared / "ocr" / name for name in expected))
    for phrases, found in zip(expected.values(), pages, strict=True):
        assert [phrase for phrase in phrases if phrase not in "".join(found).replace(" ", "")] == []


def test_the_gpu_reads_a_photo_as_the_cpu_does(read, shared):
    photo = shared / "ocr/care_label_zh_en.jpg"
    assert read(photo, "--max-side", 480) == read(photo, "--max-side", 480, "--cpu")


def test_prints_ncnns_form_and_draws_on_the_gpu(run, models, page, tmp_path):
    page.save(tmp_path / "page.png")
    output = run("ppocrv5", tmp_path / "page.png", "--models", models, "--draw", tmp_path / "out.png").stdout
    form = r"^H 0\.\d{5} at [\d.]+ [\d.]+ [\d.]+ x [\d.]+  @ (?:89|90)\.\d\d  =  (.*)$"
    assert re.findall(form, output, re.M) == LINES
    assert (0, 200, 0) in {colour for _, colour in Image.open(tmp_path / "out.png").getcolors(1 << 16)}


def test_reads_pictures_however_they_are_saved(read, page, tmp_path):
    on_its_side = Image.Exif()
    on_its_side[EXIF_ORIENTATION] = 6
    ink = Image.merge("RGBA", [Image.new("L", page.size)] * 3 + [ImageOps.invert(page)])

    page.convert("P").save(tmp_path / "palette.png")
    Image.fromarray(np.asarray(page, np.uint16) * 257).save(tmp_path / "deep.png")
    Image.fromarray(np.asarray(page, np.float32) / 255).save(tmp_path / "floats.tif")
    ink.save(tmp_path / "transparent.png")
    page.rotate(90, expand=True).save(tmp_path / "exif.jpg", exif=on_its_side, quality=95)
    ink.rotate(90, expand=True).save(tmp_path / "exif.png", exif=on_its_side)
    for degrees in (20, 90, 180, 270):
        page.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255).save(tmp_path / f"{degrees}°.png")

    files = sorted(tmp_path.iterdir())
    assert dict(zip(files, read("--cpu", *files), strict=True)) == dict.fromkeys(files, LINES)


def test_takes_the_dictionary_as_ncnns_header(read, models, page, tmp_path):
    characters = Path(models, "ppocrv5_dict.txt").read_text(encoding="utf-8").split("\n")[:-1]
    strings = ",\n".join(f"    {json.dumps(character, ensure_ascii=False)}" for character in characters)
    (tmp_path / "dict.h").write_text(f"static const char* character_dict[] = {{\n{strings}\n}};\n", encoding="utf-8")
    page.save(tmp_path / "page.png")
    assert read(tmp_path / "page.png", "--cpu", "--dictionary", tmp_path / "dict.h") == [LINES]


def test_a_picture_without_text_prints_nothing(run, models, tmp_path):
    for size in ((1, 1), (200, 100)):
        Image.new("RGB", size, "white").save(tmp_path / "blank.png")
        assert run("ppocrv5", tmp_path / "blank.png", "--models", models, "--cpu").stdout == ""


def test_says_what_is_missing(run, models, tmp_path):
    assert "./dev ocr" in run("ppocrv5", "a.png", "--models", tmp_path, status=1).stderr
    assert "a.png is missing" in run("ppocrv5", "a.png", "--models", models, "--cpu", status=1).stderr
