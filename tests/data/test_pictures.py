"""Pictures to arrays and back, against Pillow and NumPy."""

import io
import itertools
import re
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from gi.repository import Gio, GLib
from picture_samples import PHOTO, encode, noise
from PIL import Image, ImageOps
from support import assert_same, engine_with, fails, finish
from tensorflow_g import Tfg

FILTERS = ["bilinear", "bicubic", "lanczos", "nearest"]
MODES = {"RGB": "rgb", "RGBA": "rgba", "L": "grey", "LA": "grey-alpha"}
FORMATS = ["JPEG", "PNG", "GIF", "BMP", "TIFF", "PPM", "WEBP"]
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def decode(contents):
    return Image.open(io.BytesIO(contents))


def plain(**properties):
    return Tfg.PictureConverter(**{"layout": "hwc", "dtype": "uint8"} | properties)


def convert(picture, **properties):
    channels = MODES[picture.mode]
    stride = picture.width * len(picture.mode)
    converter = plain(**{"channels": channels} | properties)
    return converter.from_pixels(picture.tobytes(), *picture.size, stride, channels)


def assert_picture(array, expected, tolerance=0):
    expected = np.atleast_3d(expected).astype(int)
    assert array.shape == expected.shape
    assert np.abs(array.numpy() - expected).max() <= tolerance


@pytest.mark.parametrize("level", ["plain", "portable", "avx2", "avx512"])
@pytest.mark.parametrize("filter", FILTERS)
def test_resizing_equals_pillow(filter, level):
    sizes = [(1, 1), (7, 50), (37, 23), (37, 64), (100, 23), (111, 67)]
    with engine_with(cpu_level=getattr(Tfg.CpuLevel, level.upper())):
        for mode, old, (width, height) in itertools.product(
            MODES, [(37, 23), (1, 3), (90, 131)], sizes
        ):
            picture = noise(*old, mode)
            array = convert(picture, width=width, height=height, fit="fill", filter=filter)
            assert_picture(array, picture.resize((width, height), getattr(Image, filter.upper())))


@pytest.mark.parametrize("size", [(1500, 1001), (301, 199)])
def test_strips_of_a_large_picture_join(size):
    picture = noise(1201, 903, "RGBA")
    array = convert(picture, width=size[0], height=size[1], fit="fill", filter="bicubic")
    assert_picture(array, picture.resize(size, Image.BICUBIC))


@pytest.mark.parametrize(
    ("properties", "size"),
    [
        ({"width": 30}, (30, 20)),
        ({"height": 30}, (45, 30)),
        ({"width": 30, "height": 30, "fit": "contain"}, (30, 20)),
        ({"width": 300, "height": 30, "fit": "contain"}, (45, 30)),
    ],
)
def test_proportions_are_kept(properties, size):
    assert_picture(convert(noise(90, 60), **properties), noise(90, 60).resize(size, Image.BILINEAR))


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"subsampling": 0}, {"subsampling": 1}]
)
def test_a_photo_becomes_an_imagenet_input(options):
    contents = encode(Image.open(PHOTO), "JPEG", **options)
    converter = Tfg.PictureConverter(
        width=224, height=224, crop_fraction=0.875, mean=MEAN, deviation=DEVIATION
    )
    # 451 by 300 pixels.
    middle = decode(contents).resize((384, 256), Image.BILINEAR).crop((80, 16, 304, 240))
    expected = ((np.array(middle) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)[None]
    array = converter.load(contents)
    assert array.numpy().dtype == "float32"
    np.testing.assert_allclose(array.numpy(), expected, atol=1e-6)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_then_cropped_resized_and_flipped(format, orientation):
    contents = encode(noise(150, 130), format, orientation, lossless=True)
    upright = ImageOps.exif_transpose(decode(contents))
    assert_picture(plain().load(contents), upright)
    assert_picture(plain(upright=False).load(contents), decode(contents))

    for x, y, width, height in [(33, 17, 47, 70), (64, 48, 1, 1), (0, 95, 130, 35)]:
        part, crop = upright.crop((x, y, x + width, y + height)), (x, y, width, height)
        assert_picture(plain(crop=crop, flip_vertically=True).load(contents), ImageOps.flip(part))
        converter = plain(crop=crop, width=20, height=31, fit="fill", flip_horizontally=True)
        expected = ImageOps.mirror(part.resize((20, 31), Image.BILINEAR))
        assert_picture(converter.load(contents), expected)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_file_is_turned(orientation):
    contents = encode(noise(5, 3), "TIFF", tiffinfo={0x0112: orientation})
    expected = ImageOps.exif_transpose(decode(encode(noise(5, 3), "PNG", orientation)))
    assert_picture(plain().load(contents), expected)


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        *((format, "RGB") for format in FORMATS),
        *(("PNG", mode) for mode in ["L", "P", "1"]),
        ("JPEG", "L"),
        ("JPEG", "CMYK"),
        ("PPM", "L"),
    ],
)
def test_formats_and_their_modes(format, mode):
    picture = noise(33, 21, "CMYK") if mode == "CMYK" else noise(33, 21).convert(mode)
    contents = encode(picture, format, lossless=True)
    assert_picture(plain().load(contents), decode(contents).convert("RGB"))
    assert_picture(
        plain(channels="grey").load(contents), decode(contents).convert("RGB").convert("L")
    )


def test_alpha_is_kept_added_or_laid_over_the_background():
    picture = noise(40, 30, "RGBA")
    contents = encode(picture)
    assert_picture(plain(channels="rgba").load(contents), picture)
    assert_picture(plain(channels="grey-alpha").load(contents), picture.convert("LA"))
    assert_picture(plain(channels="rgba-premultiplied").load(contents), picture.convert("RGBa"))
    photo = encode(noise(9, 9), "JPEG")
    assert_picture(plain(channels="rgba").load(photo), decode(photo).convert("RGBA"))

    values = np.array(picture) / 255
    for colour, properties in [(255, {}), (np.array([16, 32, 48]), {"background": 0x102030})]:
        expected = np.rint(255 * values[..., :3] * values[..., 3:] + colour * (1 - values[..., 3:]))
        assert_picture(plain(**properties).load(contents), expected)
        premultiplied = picture.convert("RGBa").tobytes()
        array = plain(**properties).from_pixels(premultiplied, 40, 30, 160, "rgba-premultiplied")
        assert_picture(array, expected, tolerance=1)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
@pytest.mark.parametrize("layout", ["nchw", "nhwc", "chw", "hwc"])
def test_layouts_orders_and_dtypes_go_there_and_back(layout, dtype):
    pixels = np.array(noise(19, 5, "RGBA"))
    for channels, order in [("bgra", [2, 1, 0, 3]), ("rgba", [0, 1, 2, 3])]:
        converter = Tfg.PictureConverter(
            layout=layout, dtype=dtype, channels=channels, context=Tfg.cpu(1)
        )
        array = converter.from_pixels(pixels.tobytes(), 19, 5, 76, "rgba")
        expected = np.einsum(
            f"hwc->{layout[-3:]}", pixels[..., order] / (1 if dtype == "uint8" else 255)
        )
        assert array.shape == (1,) * (len(layout) - 3) + expected.shape
        assert (array.numpy().dtype, array.get_context()) == (dtype, Tfg.cpu(1))
        np.testing.assert_allclose(
            array.numpy().squeeze(), expected, atol=5e-4 if dtype == "float16" else 1e-6
        )

        rows, *size = converter.to_pixels(array, "rgba")
        assert (rows.get_data(), size) == (pixels.tobytes(), [19, 5, 76])


def test_rows_may_be_padded_all_but_the_last():
    rows = np.array(noise(11, 4, "L"))
    array = plain().from_pixels(rows.tobytes()[:-2], 3, 4, 11, "bgr")
    assert_same(array, rows[:, :9].reshape(4, 3, 3)[..., ::-1])

    with fails("SHAPE", "41 bytes are too few for 3 × 4 pixels"):
        plain().from_pixels(rows.tobytes()[:-3], 3, 4, 11, "bgr")
    with fails("SHAPE", "too few"):
        plain().from_pixels(rows.tobytes(), 3, 3, 1 << 63, "bgr")
    with fails("SHAPE", "takes 12 bytes, but the stride is 11"):
        plain().from_pixels(rows.tobytes(), 3, 3, 11, "rgba")
    with fails("SHAPE", "cannot have 0 × 3 pixels"):
        plain().from_pixels(b"", 0, 3, 0, "rgb")


def test_values_are_rounded_and_clipped_on_the_way_out():
    levels = np.array([[-9, 0.49, 0.51, 127.49, 254.6, 300, np.nan, np.inf, -np.inf]])
    converter = Tfg.PictureConverter(channels="grey", mean=0.5, deviation=0.25)
    rows, *size = converter.to_pixels((levels / 255 - 0.5) / 0.25, "grey")
    assert (list(rows.get_data()), size) == ([0, 0, 1, 127, 255, 255, 0, 255, 0], [9, 1, 9])
    assert converter.to_pixels(np.uint8([[7]]), "bgra")[0].get_data() == bytes([7, 7, 7, 255])


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_pixbuf_is_taken_as_it_is_at_the_call(mode):
    picture, converter = noise(13, 9, mode), plain(channels=MODES[mode])
    pixbuf = converter.to_pixbuf(Tfg.array(np.array(picture)))
    assert (pixbuf.get_has_alpha(), pixbuf.get_pixels()) == (mode == "RGBA", picture.tobytes())

    array = converter.from_pixbuf(pixbuf.new_subpixbuf(2, 1, 5, 6))
    pixbuf.set_option("orientation", "6")
    turned = converter.from_pixbuf(pixbuf)
    pixbuf.fill(0)
    assert_picture(array, picture.crop((2, 1, 7, 7)))
    assert_picture(turned, picture.rotate(-90, expand=True))


@pytest.mark.parametrize(("name", "mode"), [("a.png", "RGBA"), ("b.TIFF", "RGB"), ("é.bmp", "RGB")])
def test_saving_loses_nothing(tmp_path, name, mode):
    converter = Tfg.PictureConverter(channels=MODES[mode], mean=0.4, deviation=0.3)
    converter.save(converter.load(encode(noise(13, 9, mode))), tmp_path / name)
    assert Image.open(tmp_path / name).tobytes() == noise(13, 9, mode).tobytes()
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_jpeg_file_has_the_quality(tmp_path):
    photo = Image.open(PHOTO)
    plain(quality=55).save(np.array(photo), tmp_path / "cat.jpg")
    assert_picture(plain().load(tmp_path / "cat.jpg"), decode(encode(photo, "JPEG", quality=55)), 1)


def test_a_save_that_fails_leaves_the_file(tmp_path):
    path, cancelled = tmp_path / "old.png", Gio.Cancellable()
    path.write_bytes(b"old")
    cancelled.cancel()
    with pytest.raises(GLib.Error, match="ancelled"):
        plain().save(np.zeros((2, 2, 3), "uint8"), path, cancelled)
    with fails("SHAPE", "shape (height, width, 3), not (2, 2, 2, 3)"):
        plain().save(np.zeros((2, 2, 2, 3), "uint8"), path)
    with fails("DTYPE", "not int64"):
        plain().save(np.zeros((2, 2, 3), "int64"), path)
    with fails("INVALID_ARGUMENT", "end the name in .png"):
        plain().save(np.zeros((2, 2, 3), "uint8"), tmp_path / "new.gif")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_asynchronous_calls_see_the_array_as_of_the_call(tmp_path):
    converter, picture, path = plain(), noise(6, 4), tmp_path / "a.png"
    array = Tfg.array(np.array(picture))

    def run(name, *arguments):
        def start(*rest):
            getattr(converter, f"{name}_async")(*arguments, *rest)
            array[...] = 0

        array[...] = np.array(picture)
        return finish(start, getattr(converter, f"{name}_finish"))

    assert run("to_pixbuf", array).get_pixels() == picture.tobytes()
    assert run("to_pixels", array, "grey")[0].get_data() == picture.convert("L").tobytes()
    assert run("save", array, path)
    assert_picture(run("load", path), picture)
    assert_picture(run("load_bytes", path.read_bytes()), picture)
    with fails("FORMAT", "the file is empty"):
        run("load_bytes", b"")


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_that_is_cut_short_is_refused(tmp_path, format):
    contents, path = encode(noise(200, 150), format), tmp_path / "short"
    for length in [3, 20, len(contents) // 2, len(contents) - 200]:
        path.write_bytes(contents[:length])
        for converter in [plain(), plain(crop=(0, 0, 8, 8))]:
            with fails("FORMAT", f"{path}: "):
                converter.load(path)


@pytest.mark.parametrize("format", FORMATS)
def test_the_limit_counts_pixels(format):
    contents = encode(noise(20, 10), format)
    assert plain(max_pixels=200).load(contents).shape == (10, 20, 3)
    with fails("NOT_SUPPORTED", "20 × 10 pixels are more than the limit of 199"):
        plain(max_pixels=199, width=2).load(contents)
    with fails("NOT_SUPPORTED", "40 × 20 pixels are more than the limit of 200"):
        plain(max_pixels=200, width=40).load(contents)


def test_the_limit_is_checked_before_decoding():
    """These have no pixels to go with their headers, which decoding would report instead."""
    png, jpeg = bytearray(encode(noise(4, 4))), bytearray(encode(noise(4, 4), "JPEG"))
    png[16:24] = struct.pack(">II", 20000, 20000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 20000, 20000)
    gif = bytearray(encode(Image.new("P", (4, 4)), "GIF"))
    struct.pack_into("<HH", gif, gif.index(b",\0\0\0\0") + 5, 20000, 20000)
    for contents in [png, jpeg, gif, b"P6 20000 20000 255\n" + bytes(9)]:
        with fails("NOT_SUPPORTED", "20000 × 20000 pixels are more than the limit of 134217728"):
            plain().load(contents)


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_header_gives_an_error_or_a_picture(format):
    """A critical in gdk-pixbuf would end the run."""
    contents, n_refused = encode(noise(40, 24), format, orientation=6), 0
    converter = plain(width=9, height=7, max_pixels=1 << 16)
    for position, value in itertools.product(range(48), [0, 2, 255]):
        try:
            shape = converter.load(
                contents[:position] + bytes([value]) + contents[position + 1 :]
            ).shape
        except GLib.Error:
            n_refused += 1
        else:
            assert shape == (7, 9, 3)
    assert n_refused >= 6


def test_threads_decode_at_once():
    files = [encode(noise(64, 48), format, lossless=True) for format in FORMATS]
    converter = plain()

    def check(contents):
        assert_picture(converter.load(contents), decode(contents).convert("RGB"))
        with fails("FORMAT"):
            converter.load(contents[:99])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, files * 8))


def test_mistakes_are_named(tmp_path):
    contents = encode(noise(8, 6))
    with fails("FORMAT", "this is not a JPEG, PNG"):
        plain().load(b"<html>")
    with pytest.raises(GLib.Error, match="missing"):
        plain().load(tmp_path / "missing.png")
    with fails("INDEX", "5 × 5 pixels at (4, 0) is not within the picture’s 8 × 6"):
        plain(crop=(4, 0, 5, 5)).load(contents)
    with fails("INVALID_ARGUMENT", "no crop of 5 × 0"):
        plain(crop=(0, 0, 5, 0))
    with fails("DTYPE", "uint8 cannot be normalized"):
        plain(mean=0.5).load(contents)
    with fails("DTYPE", "not int32"):
        plain(dtype="int32").load(contents)
    with fails("SHAPE", "for 3 channels, but the array has 1"):
        Tfg.PictureConverter(channels="grey", mean=MEAN).load(contents)
    with fails("INVALID_ARGUMENT", "above 0, not 0"):
        Tfg.PictureConverter(deviation=[1, 0, 1])
    with fails("INVALID_ARGUMENT", "means and deviations, 2 and 3,"):
        Tfg.PictureConverter(mean=[0, 0], deviation=DEVIATION)


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_a_translucent_tiff_file_keeps_its_colours(tmp_path, mode):
    picture = Image.new("RGBA", (3, 2), (100, 60, 20, 128)).convert(mode)
    picture.save(tmp_path / "glass.tiff")
    converter = Tfg.PictureConverter(dtype="uint8", layout="hwc", channels="rgba")
    loaded = converter.load(tmp_path / "glass.tiff")
    converter.save(Tfg.array(np.array(picture.convert("RGBA"))), tmp_path / "saved.tiff")
    for levels in [loaded, converter.load(tmp_path / "saved.tiff")]:
        np.testing.assert_allclose(levels.numpy() / 1, np.array(picture.convert("RGBA")), atol=1)


@pytest.mark.parametrize("position", [13, 17])
def test_a_bmp_header_cannot_claim_gigabytes(position):
    contents = bytearray(encode(noise(20, 10), "BMP"))
    contents[position] = 0xBD
    with fails("FORMAT", "cut short"):
        plain().load(bytes(contents))


@pytest.mark.parametrize(
    ("options", "position", "size"),
    [
        ({}, 26, struct.pack("<HH", 16383, 16000)),
        ({"lossless": True}, 21, struct.pack("<I", 16382 | 15999 << 14)),
        ({"orientation": 6}, 24, struct.pack("<HxHx", 16382, 15999)),
    ],
)
def test_a_webp_beyond_the_limit_allocates_nothing(options, position, size):
    def find_peak():
        return int(re.search(r"VmPeak:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10

    contents = bytearray(encode(noise(20, 10), "WEBP", **options))
    assert plain(max_pixels=200).load(bytes(contents)).shape[2] == 3
    contents[position : position + len(size)] = size
    peak = find_peak()
    with fails("NOT_SUPPORTED", "16383 × 16000 pixels"):
        plain().load(bytes(contents))
    assert find_peak() - peak < 16383 * 16000 * 2
    contents[12:16] = b"VP9 "
    with fails("FORMAT", "at byte 12"):
        plain().load(bytes(contents))


def test_an_empty_later_frame_of_a_gif_is_refused():
    frame = b"," + bytes(9) + b"\2\0"
    with fails("SHAPE", "0 × 0"):
        plain().load(encode(noise(20, 10), "GIF")[:-1] + frame + b";")


@pytest.mark.parametrize(
    ("size", "code", "text"),
    [
        (b"# 1 1\n40 444444444", "NOT_SUPPORTED", "40 × 444444444"),
        (b"1\0999 444444444", "FORMAT", "at byte 3"),
        (b"40\0" + b"1 444444444", "FORMAT", "at byte 3"),
        (b"0" * 126 + b"40 444444444", "FORMAT", "at byte 3"),
        (b"40 +444444444", "FORMAT", "at byte 6"),
        (b"40 0", "FORMAT", "at byte 6"),
    ],
)
def test_a_bad_pnm_size_is_refused_without_a_warning(size, code, text, capfd):
    with fails(code, text):
        plain().load(b"P6\n" + size + b"\n255\n" + bytes(100))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "contents", [b"P2 2 1 255 0 255", b"P1#\n2#\n1 10", b"P3 2 1 1 0 0 0 1 1 1"]
)
def test_pnm_text_needs_no_last_line_end(contents):
    assert_picture(plain().load(contents), Image.frombytes("L", (2, 1), b"\0\xff").convert("RGB"))
