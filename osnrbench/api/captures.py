"""A user's own captures: judging them, importing them, and calibrating on them."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osnrbench.api.models import Inputs, load_model
from osnrbench.baselines.classical import noise_curve
from osnrbench.captures import importing, labels, measuring, predicting, reading, report
from osnrbench.data import catalogue
from osnrbench.data.recipe import HELD_OUT
from osnrbench.data.selection import Where
from osnrbench.data.source import Dataset, Source
from osnrbench.dsp.recognition import MIN_SYMBOLS
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import new_folder, write_text
from osnrbench.files.places import AnyPath, expand
from osnrbench.training import jobs
from osnrbench.training.data import LabelledInputs
from osnrbench.training.recipes import Baseline

if TYPE_CHECKING:
    from osnrbench.dsp.receiver import Reception


def _paths(capture: Any) -> list[Path] | None:
    """The files that a `capture` argument names; None if it is an array."""
    if isinstance(capture, str | PathLike):
        return [expand(capture)]
    if hasattr(capture, "__next__"):  # such as Path.glob gives
        capture = list(capture)
    if isinstance(capture, list | tuple) and all(isinstance(one, str | PathLike) for one in capture):
        if not capture:
            raise OsnrbenchError("no capture files were given")
        return [expand(one) for one in capture]
    return None


def _picture(plot: AnyPath | None) -> Path | None:
    """Where to draw, checked before any work is done."""
    if plot is None:
        return None
    from osnrbench.evaluation.reports.figures import check_picture

    check_picture(expand(plot))
    return expand(plot)


def predict(
    capture: Any,
    baud_gbd: float | None = None,
    variable: str | None = None,
    plot: AnyPath | None = None,
    *,
    sample_rate_gsps: float | None = None,
    model: Any = None,
    transceiver_snr_db: float | None = None,
    inputs: Inputs = None,
    out: AnyPath | None = None,
) -> list[dict[str, Any]]:
    """Name the format and measure the SNR of your own captures; with a model, read their OSNR too.

    Args:
        capture: A file, a list of files or an array. It holds equalised symbols at one sample per symbol, or a
            waveform, as complex numbers or as I and Q, at any scale.
        baud_gbd: The symbol rate in GBd, which gives `gsnr_db`. For a waveform it is only a hint.
        variable: Which variable or columns of a file hold the signal, such as "rx" or "Ch1,Ch2".
        plot: A picture to write, of the first 16 constellations, or of one waveform's spectrum and constellations.
        sample_rate_gsps: Says that the capture is a waveform, sampled at this rate in GS/s.
        model: A folder from `calibrate` or `train`, a baseline's name, or anything else that `load_model` takes.
        transceiver_snr_db: The SNR without any ASE. It gives the OSNR by the textbook's formula, with no model.
        inputs: What a function or a PyTorch module reads, as for `load_model`.
        out: A CSV file to write the results to.

    Returns:
        One dictionary per trace, with `file`, `trace`, `format`, `snr_db` and `reason`, which says why a value
        is None. `left_out` counts the symbols that were not judged. Where the symbol rate is known, `gsnr_db`
        counts all noise in 12.5 GHz. A model or the transceiver's SNR adds `osnr_db` and `osnr_interval_db`, a
        95 % interval whose upper end is None where the transceiver hides the ASE. A waveform adds `baud_gbd`,
        `dispersion_ps_nm` and `frequency_offset_mhz`. Among several files, one that cannot be read has `error`.

    Example:
        >>> import numpy as np
        >>> import osnrbench
        >>> rng = np.random.default_rng(0)
        >>> symbols = rng.choice([-3, -1, 1, 3], (8000, 2)) + rng.normal(0, 0.315, (8000, 2))
        >>> (trace,) = osnrbench.predict(symbols, baud_gbd=32, transceiver_snr_db=20)
        >>> trace["format"], round(trace["snr_db"]), round(trace["osnr_db"])
        ('16QAM', 17, 24)
    """
    measuring.check_rates(baud_gbd, sample_rate_gsps)
    picture = _picture(plot)
    if out is not None:
        predicting.check_results_file(expand(out))
    paths = _paths(capture)
    run = predicting.Prediction(
        baud_gbd=baud_gbd,
        sample_rate_gsps=sample_rate_gsps,
        variable=variable,
        monitor=predicting.monitor_of(None if model is None else load_model(model, inputs), transceiver_snr_db),
        needs_rate=model is None and transceiver_snr_db is not None,
        draws=picture is not None,
    )
    if paths is None:
        run.add_array(capture)
    else:
        run.add_files(paths)

    if out is not None:
        predicting.write_results(expand(out), run.results)
    if picture and run.drawn:
        from osnrbench.captures import figures
        from osnrbench.evaluation.reports.figures import save

        save(figures.traces(run.drawn), picture)
    return run.results


def receive(
    capture: Any, sample_rate_gsps: float | None = None, baud_gbd: float | None = None, variable: str | None = None
) -> "Reception":
    """Turn a waveform into symbols with the blind receiver that `predict` uses.

    Args:
        capture: A file, a list with one file per channel, or an array, of one or two polarisations.
        sample_rate_gsps: The sample rate in GS/s. A SigMF file may state it instead.
        baud_gbd: A hint of the symbol rate in GBd.
        variable: Which variables or columns of a file hold the signal.

    Returns:
        The reception. It has `baud_gbd`, `dispersion_ps_nm`, `frequency_offset_mhz` and one of `verdicts` per
        polarisation, each with its `format`, `snr_db`, `reason` and carrier-recovered `symbols`.

    Example:
        >>> import osnrbench
        >>> from osnrbench.dsp.example import example_waveform
        >>> reception = osnrbench.receive(example_waveform(), sample_rate_gsps=80)
        >>> x, y = reception.verdicts
        >>> round(reception.baud_gbd), x.format, round(x.snr_db), x.symbols.dtype
        (32, '16QAM', 20, dtype('complex64'))
    """
    measuring.check_rates(baud_gbd, sample_rate_gsps)

    def received(recording: reading.Recording) -> "Reception":
        rate = measuring.waveform_rate(recording, None, sample_rate_gsps)
        if rate is None:
            raise OsnrbenchError("a waveform needs its sample rate; give sample_rate_gsps")
        return measuring.received(recording, rate, baud_gbd)

    paths = _paths(capture)
    if paths is None:
        return received(reading.from_array(capture, MIN_SYMBOLS))
    files = [file for path in paths for file in reading.matching(path)]
    with reading.open_capture(files, variable, MIN_SYMBOLS) as recording:
        return received(recording)


def import_captures(
    table: AnyPath,
    out: AnyPath,
    baud_gbd: float | None = None,
    sample_rate_gsps: float | None = None,
    *,
    variable: str | None = None,
    symbols: int | None = None,
) -> Path:
    """Make a dataset of your own labelled captures, which every other function then takes like any dataset.

    Args:
        table: A CSV file or a workbook with one row per capture: `file`, absolute or relative to the table, and
            `osnr_db`. It may have `format`, `variable`, `split`, `baud_gbd`, `sample_rate_gsps` and other numeric
            settings. Without `split`, about 70 % of the files go to `train`, and the rest to `val` and `test`.
        out: A new or empty folder, whose name becomes the dataset's. A bad row leaves nothing in it.
        baud_gbd: The symbol rate in GBd, for rows that state none.
        sample_rate_gsps: Says that the files are waveforms, sampled at this rate in GS/s.
        variable: Which variable holds the signal, for rows that state none.
        symbols: The length of an example. By default it is 16,000, or that of the shortest capture.

    Returns:
        The dataset's folder.

    Example:
        >>> import numpy as np
        >>> import osnrbench
        >>> rng = np.random.default_rng(0)
        >>> np.save("one.npy", rng.choice([-1, 1], (4000, 2)) + rng.normal(0, 0.2, (4000, 2)))
        >>> np.savetxt("one.csv", [["file", "osnr_db"], ["one.npy", "18.5"]], fmt="%s", delimiter=",")
        >>> folder = osnrbench.import_captures("one.csv", "data/one", baud_gbd=32, symbols=1000)
        >>> osnrbench.load(folder).format.values.tolist()
        ['QPSK', 'QPSK', 'QPSK', 'QPSK']
    """
    folder = expand(out)
    rows = labels.read_rows(expand(table), baud_gbd, sample_rate_gsps, variable)
    importing.import_rows(rows, folder, folder.resolve().name, symbols)
    return folder


def _is_table(data: Any) -> bool:
    """Whether the first argument of `calibrate` is a table of captures, and not a dataset."""
    if not isinstance(data, str | PathLike) or data in catalogue.names():
        return False
    path = expand(data)
    return not path.is_dir() and path.suffix.lower() != ".toml" and (path.exists() or bool(path.suffix))


def _train_calibration(source: Source, splits: Sequence[str], where: Where, folder: Path, name: str) -> None:
    """Train the calibration on all the rows of `splits`, and put its report beside it."""
    recipe = Baseline(
        description="A laboratory's curve of noise against OSNR",
        architecture="noise_curve",
        input=noise_curve.INPUT,
        side=("baud_gbd",) if "baud_gbd" in source.recipe.side_information else (),
        data=source.recipe.name,
        split=splits[0],
    )
    rows = LabelledInputs.read(source.examples(splits, where), recipe)
    jobs.run(name, recipe, source, where, folder, gather=lambda: (rows, rows))
    files = dict(zip(rows.labels["capture"].tolist(), rows.labels.get("file", rows.labels["id"]).tolist(), strict=True))
    found = report.report(_opened(folder), files)
    write_text(folder / report.FILE, json.dumps(found, indent=1, allow_nan=False) + "\n")


def _opened(folder: Path) -> noise_curve.Model:
    model = load_model(folder)
    assert isinstance(model, noise_curve.Model)
    return model


def calibrate(
    data: Dataset,
    out: AnyPath,
    baud_gbd: float | None = None,
    sample_rate_gsps: float | None = None,
    *,
    variable: str | None = None,
    where: Where | None = None,
    plot: AnyPath | None = None,
) -> Path:
    """Fit noise against OSNR on four or more labelled captures, so that `predict` reads your set-up's true OSNR.

    Args:
        data: A table as for `import_captures`, or a dataset. Every row is used, except those of `test` and `offgrid`.
        out: A new or empty folder for the model.
        baud_gbd: The symbol rate in GBd, for a table that states none. It need not be known.
        sample_rate_gsps: Says that a table's files are waveforms, sampled at this rate in GS/s.
        variable: Which variable holds the signal, for a table that states none.
        where: Use only the rows with these labels, such as {"format": "16QAM"}.
        plot: A picture of the curve to write.

    Returns:
        The folder, for `predict(..., model=folder)`. Its calibration.json has, for each format and symbol rate,
        the transceiver's SNR, the leave-one-out error, the highest OSNR that can be resolved, and each capture's
        residual. A capture whose label contradicts the others has `fits` false there, and is left out of the fit.

    Example:
        >>> import numpy as np
        >>> import osnrbench
        >>> rng = np.random.default_rng(0)
        >>> def capture(osnr_db):
        ...     noise = 3 * 10 ** (-osnr_db / 10) + 0.01
        ...     return rng.choice([-1, 1], (20000, 2)) + rng.normal(0, noise**0.5, (20000, 2))
        >>> rows = [["file", "osnr_db"]]
        >>> for osnr_db in 14, 18, 22, 26, 30:
        ...     np.save(f"sweep{osnr_db}.npy", capture(osnr_db))
        ...     rows.append([f"sweep{osnr_db}.npy", osnr_db])
        >>> np.savetxt("sweep.csv", rows, fmt="%s", delimiter=",")
        >>> model = osnrbench.calibrate("sweep.csv", "runs/sweep")
        >>> round(osnrbench.predict(capture(20), model=model)[0]["osnr_db"])
        20
    """
    folder = expand(out)
    name = folder.resolve().name
    picture = _picture(plot)
    with new_folder(folder) as draft, tempfile.TemporaryDirectory(dir=draft.parent) as scratch:
        if _is_table(data):
            rows = labels.read_rows(expand(str(data)), baud_gbd, sample_rate_gsps, variable)
            rows = [replace(row, split="train") for row in rows if row.split not in HELD_OUT]
            if not rows:
                raise OsnrbenchError(f"every row of {data} is held out for scoring, so none can calibrate")
            data = Path(scratch, "data")
            importing.import_rows(rows, data, name)
        elif baud_gbd or sample_rate_gsps or variable:
            raise OsnrbenchError("a dataset has its own rates and variables; give those when you import its table")
        source = Source.of(data)
        splits = [split for split in source.splits() if split not in HELD_OUT]
        if not splits:
            raise OsnrbenchError("every split of the dataset is held out for scoring, so none can calibrate")
        _train_calibration(source, splits, where or {}, draft, name)
    if picture:
        from osnrbench.captures import figures
        from osnrbench.evaluation.reports.figures import save

        save(figures.calibration(_opened(folder)), picture)
    return folder
