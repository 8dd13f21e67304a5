"""What pip calls to build the wheel."""

import subprocess
from pathlib import Path


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    dev = Path(__file__).resolve().parents[1] / "dev"
    done = subprocess.run([dev, "wheel", wheel_directory], stdout=subprocess.PIPE, text=True, check=True)
    return Path(done.stdout.strip()).name
