"""The xllamacpp wheel's server, behind those options of `llama-server` that the engine uses. Run as a script.

It ends when its input closes, which the system does however the app ends.
"""

import argparse
import os
import sys
from pathlib import Path

_OPTIONS = "model alias host port api-key-file ctx-size threads batch-size parallel mmproj slot-save-path"
_NGRAM_SIZES = ("size_n", "size_m")
_SWITCHES = "list-devices jinja no-webui no-slots no-warmup"


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in _OPTIONS.split():
        parser.add_argument(f"--{name}", default="")
    for name in _SWITCHES.split():
        parser.add_argument(f"--{name}", action="store_true")
    for name in _NGRAM_SIZES:
        parser.add_argument(f"--spec-ngram-simple-{name.replace('_', '-')}", dest=name, type=int)
    options = parser.parse_args()

    import xllamacpp

    if options.list_devices:
        for device in xllamacpp.get_device_info():
            if device["type"].name.endswith("GPU"):
                print(f"  {device['name']}: {device['description']} ({device['memory_total'] >> 20} MiB)")
        return
    params = xllamacpp.CommonParams()
    params.model.path = options.model
    params.mmproj.path = options.mmproj
    params.model_alias = {options.alias}
    params.hostnames = [options.host]
    params.port = int(options.port)
    params.api_keys = [Path(options.api_key_file).read_text()]
    params.n_ctx = int(options.ctx_size)
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = int(options.threads)
    params.n_batch = int(options.batch_size)
    params.n_parallel = int(options.parallel)
    params.slot_save_path = options.slot_save_path
    params.use_jinja = options.jinja
    params.ui = not options.no_webui
    params.endpoint_slots = not options.no_slots
    params.warmup = not options.no_warmup
    params.cache_ram_mib = int(os.environ["LLAMA_ARG_CACHE_RAM"])
    speculation = os.environ["LLAMA_ARG_SPEC_TYPE"].upper().replace("-", "_")
    params.speculative.types = [xllamacpp.common_speculative_type[f"COMMON_SPECULATIVE_TYPE_{speculation}"]]
    for name in _NGRAM_SIZES:
        if (size := getattr(options, name)) is not None:
            setattr(params.speculative.ngram_simple, name, size)
    params.verbosity = 1  # errors only
    server = xllamacpp.Server(params)
    print(f"listening on {server.listening_address}", flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:  # the user is shown the end of the log, which a traceback would fill
        sys.exit(str(error))
