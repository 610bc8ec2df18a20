"""PyMySQL, SQLAlchemy and pandas, each with its default settings."""
import datetime
import decimal
import os
import unittest
import warnings

import pandas
import pymysql
import sqlalchemy

PORT = int(os.environ["MORTISE_PORT"])
ROW = (1, "it's 日本\\", decimal.Decimal("0.50"), datetime.date(2024, 2, 29), datetime.datetime(2024, 1, 2, 3, 4, 5, 600000))


def connect():
    return pymysql.connect(host="127.0.0.1", port=PORT, user="root", database="shop")


class Clients(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("error", sqlalchemy.exc.SAWarning)
        self.engine = sqlalchemy.create_engine(f"mysql+pymysql://root@127.0.0.1:{PORT}/shop")
        self.addCleanup(self.engine.dispose)

    def test_values_come_back_as_they_were_sent(self):
        with connect() as connection, connection.cursor() as cursor:
            self.assertEqual(cursor.executemany("INSERT INTO orders VALUES (%s, %s, %s, %s, %s)", [ROW, (2, *[None] * 4)]), 2)
            connection.commit()
            cursor.execute("SELECT * FROM orders WHERE id = %s", [1])
            self.assertEqual(cursor.fetchall(), (ROW,))

    def test_rollback_is_refused_only_after_a_write(self):
        with connect() as connection, connection.cursor() as cursor:
            cursor.execute("CREATE TABLE notes (n INT)")
            connection.rollback()
            cursor.execute("INSERT INTO notes VALUES (1)")
            with self.assertRaisesRegex(pymysql.NotSupportedError, "cannot undo"):
                connection.rollback()

    def test_reflection(self):
        inspector = sqlalchemy.inspect(self.engine)
        self.assertIn("shop", inspector.get_schema_names())
        self.assertIn("orders", inspector.get_table_names())
        self.assertEqual(inspector.get_view_names(), ["names"])
        self.assertFalse(inspector.has_table("missing"))
        orders = sqlalchemy.Table("orders", sqlalchemy.MetaData(), autoload_with=self.engine)
        self.assertEqual([str(column.type) for column in orders.c], ["INTEGER", "VARCHAR(20)", "DECIMAL(5, 2)", "DATE", "DATETIME"])
        self.assertEqual(orders.primary_key.columns.keys(), ["id"])
        self.assertEqual((orders.comment, orders.c.name.comment), ("What was sold", "the buyer's"))
        self.assertEqual([column["name"] for column in inspector.get_columns("names")], ["name"])

    def test_pandas_writes_and_reads_a_frame(self):
        frame = pandas.DataFrame({
            "n": [1, 2**53 + 1], "x": [0.1, None], "s": ["a", "b%"], "ok": [True, False],
            "at": pandas.to_datetime(["2024-01-02 03:04:05.5", None]),
        })
        for _ in range(2):
            frame.to_sql("frame", self.engine, if_exists="replace", index=False)
        for source in ["frame", "SELECT * FROM frame"]:
            read = pandas.read_sql(source, self.engine).sort_values("n", ignore_index=True)
            pandas.testing.assert_frame_equal(read.astype({"ok": bool}), frame, check_dtype=False)

    def test_create_all_makes_a_key_that_refuses_a_repeat(self):
        people = sqlalchemy.Table(
            "people", sqlalchemy.MetaData(),
            sqlalchemy.Column("id", sqlalchemy.Integer, primary_key=True, autoincrement=False),
            sqlalchemy.Column("name", sqlalchemy.String(9)), sqlalchemy.Column("x", sqlalchemy.Float(53)),
        )
        people.metadata.create_all(self.engine)
        self.assertEqual(sqlalchemy.inspect(self.engine).get_pk_constraint("people")["constrained_columns"], ["id"])
        with self.engine.begin() as connection:
            connection.exec_driver_sql("INSERT INTO people VALUES (1, NULL, NULL), (2, %s, %s)", ("é'".encode(), 1 / 3))
            with self.assertRaises(sqlalchemy.exc.IntegrityError):
                connection.execute(people.insert(), {"id": 2})
            self.assertEqual(connection.execute(people.select().order_by("id").offset(1)).all(), [(2, "é'", 1 / 3)])

    def test_pandas_writes_its_index_by_default(self):
        pandas.DataFrame({"n": [5, 6]}).to_sql("indexed", self.engine)
        self.assertEqual(sorted(pandas.read_sql("indexed", self.engine).values.tolist()), [[0, 5], [1, 6]])


unittest.main()
