"""gcp-storage-emulator, with the precondition ifGenerationMatch=0, which it lacks.

python gcs_emulator.py PORT
"""

import sys
from http import HTTPStatus

from gcp_storage_emulator import server
from gcp_storage_emulator.exceptions import NotFound


def exists(storage, bucket, name):
    try:
        return storage.get_file_obj(bucket, name) is not None
    except NotFound:
        return False


def conditional(handle):
    """The URL of an upload's later requests repeats the query of its first."""

    def guarded(request, response, storage, *args, **kwargs):
        if request.query.get("ifGenerationMatch") == ["0"] and exists(
            storage, request.params["bucket_name"], request.query["name"][0]
        ):
            response.status = HTTPStatus.PRECONDITION_FAILED
            return response.json({"error": {"code": 412, "message": "conditionNotMet"}})
        return handle(request, response, storage, *args, **kwargs)

    return guarded


if __name__ == "__main__":
    for pattern, methods in server.HANDLERS:
        if "upload" in pattern:
            methods.update({method: conditional(handle) for method, handle in methods.items()})
    server.create_server("127.0.0.1", int(sys.argv[1]), in_memory=True).run()
