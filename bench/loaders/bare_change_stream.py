"""Reads a change stream from a time up to the document with an _id, and decodes no event."""

import sys

import bson
import pymongo
from bson.codec_options import CodecOptions
from bson.raw_bson import RawBSONDocument

uri, seconds, count, marker, full_document = sys.argv[1:]
client: pymongo.MongoClient[RawBSONDocument] = pymongo.MongoClient(uri)
shop, raw = client.get_default_database(), CodecOptions(RawBSONDocument)
last = bson.encode({"documentKey": {"_id": bson.Int64(marker)}})[4:-1]
start = bson.Timestamp(int(seconds), int(count))
pipeline = [{"$changeStream": {"startAtOperationTime": start, "fullDocument": full_document}}]
with client.start_session() as session:
    reply = shop.command(
        "aggregate", "orders", pipeline=pipeline, cursor={}, session=session, codec_options=raw
    )
    cursor = reply["cursor"]["id"]
    while last not in reply.raw:
        reply = shop.command(
            "getMore", cursor, collection="orders", session=session, codec_options=raw
        )
