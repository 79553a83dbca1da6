"""A database's constraints, indexes and comments, in terms that compare between engines."""

import re
from collections import defaultdict

POSTGRES_COLUMNS = """(SELECT string_agg(attname, ',' ORDER BY place) FROM unnest({})
    WITH ORDINALITY AS k(number, place) JOIN pg_attribute ON attrelid = {} AND attnum = number)"""
OURS = "relnamespace = 'public'::regnamespace AND relname !~ '^_floodmark'"
ACTION = "CASE {} WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' ELSE 'RESTRICT' END"
POSTGRES = {
    "columns": f"""SELECT relname, attname, attnotnull, atthasdef, attidentity <> ''
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
        WHERE attnum > 0 AND relkind = 'r' AND {OURS}""",
    "indexes": f"""SELECT relname, {POSTGRES_COLUMNS.format("indkey::int2[]", "indrelid")},
        indisunique FROM pg_index JOIN pg_class c ON c.oid = indrelid
        WHERE indisvalid AND {OURS}""",
    "foreign keys": f"""SELECT relname, {POSTGRES_COLUMNS.format("conkey", "conrelid")},
        confrelid::regclass::text, {POSTGRES_COLUMNS.format("confkey", "confrelid")},
        {ACTION.format("confdeltype")}, {ACTION.format("confupdtype")}
        FROM pg_constraint JOIN pg_class c ON c.oid = conrelid
        WHERE contype = 'f' AND convalidated AND {OURS}""",
    "comments": f"""SELECT relname, COALESCE(attname, ''), description FROM pg_description
        JOIN pg_class c ON c.oid = objoid
        LEFT JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid) WHERE {OURS}""",
}

HERE = """table_schema = DATABASE() AND table_name NOT LIKE '\\_floodmark%' AND table_name NOT IN
    (SELECT table_name FROM information_schema.views WHERE table_schema = DATABASE())"""
MYSQL = {
    "columns": f"""SELECT table_name, column_name, is_nullable = 'NO',
        COALESCE(column_default, 'NULL') <> 'NULL', extra LIKE '%auto_increment%'
        FROM information_schema.columns WHERE {HERE}""",
    "indexes": f"""SELECT table_name, GROUP_CONCAT(column_name ORDER BY seq_in_index),
        NOT MAX(non_unique) FROM information_schema.statistics
        WHERE index_type <> 'FULLTEXT' AND {HERE} GROUP BY table_name, index_name""",
    "foreign keys": """SELECT k.table_name, GROUP_CONCAT(column_name ORDER BY ordinal_position),
        k.referenced_table_name, GROUP_CONCAT(referenced_column_name ORDER BY ordinal_position),
        REPLACE(delete_rule, 'NO ACTION', 'RESTRICT'), REPLACE(update_rule, 'NO ACTION', 'RESTRICT')
        FROM information_schema.key_column_usage k JOIN information_schema.referential_constraints
        USING (constraint_schema, constraint_name) WHERE table_schema = DATABASE()
        GROUP BY constraint_name, 1, 3, 5, 6""",
    "comments": f"""SELECT table_name, '', table_comment FROM information_schema.tables WHERE {HERE}
        UNION SELECT table_name, column_name, column_comment FROM information_schema.columns
        WHERE {HERE}""",
}

TABLES = "s.type = 'table' AND s.name NOT GLOB '_floodmark*' AND s.name NOT GLOB 'sqlite_*'"
IS_ROW_ID = """c.pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(s.name) WHERE origin = 'pk')"""
SQLITE = {
    "columns": f"""SELECT s.name, c.name, c."notnull" OR c.pk, c.dflt_value IS NOT NULL,
        c.pk AND s.sql LIKE '%AUTOINCREMENT%' FROM sqlite_schema s, pragma_table_info(s.name) c
        WHERE {TABLES}""",
    "indexes": f"""SELECT s.name, (SELECT group_concat(name) FROM pragma_index_info(i.name)),
        i."unique" FROM sqlite_schema s, pragma_index_list(s.name) i WHERE {TABLES}
        UNION SELECT s.name, c.name, 1 FROM sqlite_schema s, pragma_table_info(s.name) c
        WHERE {TABLES} AND {IS_ROW_ID}""",
    "foreign keys": f"""SELECT s.name, group_concat("from"), "table", group_concat("to"),
        replace(on_delete, 'NO ACTION', 'RESTRICT'), replace(on_update, 'NO ACTION', 'RESTRICT')
        FROM sqlite_schema s, pragma_foreign_key_list(s.name) WHERE {TABLES} GROUP BY s.name, id""",
}


def catalog_of(database):
    """Maps each kind of thing to a set of tuples."""
    found = defaultdict(set)
    queries = {"postgres": POSTGRES, "mysql": MYSQL, "sqlite": SQLITE}[database.engine]
    for kind, sql in queries.items():
        found[kind] = set(database.query(sql))
    # floodmark keeps a MySQL table's identity at the end of its comment.
    found["comments"] = {
        (table, column, text)
        for table, column, whole in found["comments"]
        if (text := re.sub(r"\s*floodmark.*", "", whole))
    }
    return found
