"""A reading as a measurement, with its page of details."""

from facehil.firmware import Cost, Reading
from facehil.keywords.rig import Rig
from facehil.results.figure import Measurement


def measured(rig: Rig, reading: Reading, page: str | None = None) -> Measurement:
    from facehil.footprint import measure_footprint
    from facehil.footprint.views import write_footprint_page
    from facehil.profile.views import write_profile

    link, unit = "", reading.unit if isinstance(reading, Cost) else ""
    if page and isinstance(reading, Cost) and reading.profile:
        folder, link = rig.page(page)
        written = write_profile(
            reading.profile, folder, reading.what, f"Ran on {rig.context}.", reading.settings
        )
        link += f"/{written.name}"
    elif page and reading.memory:
        path, link = rig.page(page)
        write_footprint_page(measure_footprint(reading.image), path)
    return Measurement(reading.value, reading.parts, page=link, remark=reading.remark, unit=unit)
