"""Writing the files that a user or a repository would have."""

import json

from tui.system.app_dirs import settings_file


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return path


def write_settings(**settings):
    return write(settings_file(), settings)


def write_skill(source, name, body="Follow these steps.", description=None, front=""):
    text = f"---\ndescription: {description or f'Helps with {name}.'}\n{front}---\n{body}\n"
    return write(source / name / "SKILL.md", text)


def user_skills():
    return settings_file().parent / "skills"
