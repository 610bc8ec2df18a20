"""What pydruid and SQLAlchemy must get from the table that pydruid.test.ts writes."""

import os
import unittest

import sqlalchemy as sa
from pydruid.db import connect, exceptions

PORT = int(os.environ["MORTISE_PORT"])
PAGE = 'it\'s {"ok"}'


class DbApi(unittest.TestCase):
    def test_rows_and_parameters(self):
        for header in (False, True):
            cursor = connect("127.0.0.1", PORT, header=header).cursor()
            cursor.execute("SELECT __time AS t, page, views FROM visits WHERE page = %(page)s", {"page": PAGE})
            self.assertEqual([tuple(row) for row in cursor], [("2024-01-01T10:07:00.000Z", PAGE, 9007199254740993)])
            self.assertEqual([column[0] for column in cursor.description], ["t", "page", "views"])

    def test_no_rows(self):
        self.assertEqual(connect("127.0.0.1", PORT).execute("SELECT page FROM visits WHERE views < 0").fetchall(), [])

    def test_context(self):
        connection = connect("127.0.0.1", PORT, context={"sqlTimeZone": "Asia/Tokyo"})
        row = connection.execute("SELECT MAX(__time) AS t FROM visits").fetchone()
        self.assertEqual(row.t, "2024-01-02T09:00:00.000+09:00")

    def test_error(self):
        with self.assertRaisesRegex(exceptions.ProgrammingError, "INVALID_INPUT.*Did you mean 'page'"):
            connect("127.0.0.1", PORT).execute("SELECT pages FROM visits")


class SqlAlchemy(unittest.TestCase):
    engine = sa.create_engine(f"druid://127.0.0.1:{PORT}/druid/v2/sql/")

    def test_reflection(self):
        inspector = sa.inspect(self.engine)
        self.assertIn("druid", inspector.get_schema_names())
        self.assertEqual(inspector.get_table_names("druid"), ["visits"])
        # pydruid's has_table does not take the arguments that SQLAlchemy 2's inspector passes.
        with self.engine.connect() as connection:
            found = [self.engine.dialect.has_table(connection, name) for name in ("visits", "other")]
        self.assertEqual(found, [True, False])
        self.assertEqual(
            [(column["name"], str(column["type"]), column["nullable"]) for column in inspector.get_columns("visits")],
            [("__time", "TIMESTAMP", False), ("page", "VARCHAR", True), ("views", "BIGINT", True), ("half", "FLOAT", True)],
        )

    def test_generated_query(self):
        visits = sa.Table("visits", sa.MetaData(), autoload_with=self.engine)
        query = sa.select(visits.c.page, sa.func.sum(visits.c.half)).where(visits.c.views < 5).group_by(visits.c.page)
        with self.engine.connect() as connection:
            self.assertEqual(connection.execute(query.limit(10)).all(), [("日本", 1.5)])

    def test_time_buckets(self):
        query = """SELECT TIME_FLOOR("__time", 'PT5M') AS "bucket" FROM "druid"."visits"
                   WHERE "__time" < CAST(TIME_PARSE('2024-01-02') AS DATE) GROUP BY TIME_FLOOR("__time", 'PT5M')"""
        with self.engine.connect() as connection:
            self.assertEqual(connection.execute(sa.text(query)).all(), [("2024-01-01T10:05:00.000Z",)])


unittest.main()
