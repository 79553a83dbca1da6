"""A MySQL schema of a firm that rents out tools. It has the shape of Sakila: 16 tables, a circle of
foreign keys, and a view and a trigger. The benchmark fills it too."""

CHANGED = "changed_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP"
SMALL, LARGE = "smallint unsigned", "int"


def counter(kind: str = SMALL) -> str:
    return f"id {kind} NOT NULL AUTO_INCREMENT PRIMARY KEY"


def link(column: str, parent: str, on_delete: str = "RESTRICT") -> str:
    return (
        f"FOREIGN KEY ({column}) REFERENCES {parent} (id) ON DELETE {on_delete} ON UPDATE CASCADE"
    )


def needs(parent: str, kind: str = SMALL) -> str:
    return f"{parent}_id {kind} NOT NULL, {link(f'{parent}_id', parent)}"


def among(count: int) -> str:
    return f"1 + n * 7 % {count}"


def tables(rentals: int) -> dict[str, tuple[str, int, str]]:
    """Gives each table's columns, its number of rows, and the values of its row number n."""
    customers, stock = max(rentals // 25, 20), max(rentals // 4, 20)
    name, time = "name varchar(45) NOT NULL", "TIMESTAMP '2024-01-01 00:00:00' + INTERVAL n SECOND"
    return {
        "country": (f"{counter()}, {name}", 10, "n, CONCAT('Country ', n)"),
        "city": (
            f"{counter()}, {name}, {needs('country')}",
            30,
            f"n, LEFT(SHA2(n, 256), 24), {among(10)}",
        ),
        "address": (
            f"{counter(LARGE)}, street varchar(50) NOT NULL COMMENT 'With the house''s number', "
            f"postcode char(5) DEFAULT NULL, {needs('city')}",
            customers,
            f"n, CONCAT(n, ' Mill Lane'), LPAD(n % 99999, 5, '0'), {among(30)}",
        ),
        "maker": (f"{counter()}, {name}, KEY by_name (name)", 20, "n, CONCAT('Müller ', n)"),
        "category": (f"{counter('tinyint unsigned')}, {name} UNIQUE", 8, "n, CONCAT('Kind ', n)"),
        "unit": (f"{counter()}, {name}", 3, "n, CONCAT('Unit ', n)"),
        "tool": (
            f"{counter()}, {name}, notes text, made year, {needs('unit')}, "
            f"other_unit_id {SMALL}, {link('other_unit_id', 'unit')}, "
            "days tinyint unsigned NOT NULL DEFAULT 3, rate decimal(4,2) NOT NULL DEFAULT 4.99, "
            "grade enum('home','trade','heavy') DEFAULT 'home', "
            "extras set('case','manual') DEFAULT NULL, KEY by_name (name)",
            50,
            f"n, CONCAT('Tool ', n), LEFT(SHA2(n, 256), 24), 2006, {among(3)}, NULL, 5, 2.99, "
            "'trade', 'case'",
        ),
        "tool_maker": (
            f"{needs('tool')}, {needs('maker')}, PRIMARY KEY (tool_id, maker_id)",
            50,
            f"n, {among(20)}",
        ),
        "tool_category": (
            f"{needs('tool')}, {needs('category', 'tinyint unsigned')}, "
            "PRIMARY KEY (tool_id, category_id)",
            50,
            f"n, {among(8)}",
        ),
        "tool_text": (
            "id smallint NOT NULL PRIMARY KEY, notes text, FULLTEXT KEY by_word (notes)",
            50,
            "n, LEFT(SHA2(n, 256), 24)",
        ),
        "depot": (
            f"{counter()}, {needs('clerk')}, {needs('address', LARGE)}, "
            "UNIQUE KEY one_manager (clerk_id)",
            2,
            "n, n, n",
        ),
        "clerk": (
            f"{counter()}, {name}, {needs('address', LARGE)}, {needs('depot')}, "
            f"boss_id {SMALL}, {link('boss_id', 'clerk')}, photo blob, "
            "active boolean NOT NULL DEFAULT TRUE",
            4,
            "n, CONCAT('Clerk ', n), n, 1 + (n - 1) % 2, NULLIF(n + 1, 5), UNHEX(HEX(n)), TRUE",
        ),
        "customer": (
            f"{counter(LARGE)}, {needs('depot')}, {name}, email varchar(50), "
            f"{needs('address', LARGE)}, joined datetime NOT NULL DEFAULT CURRENT_TIMESTAMP, "
            "KEY by_name (name)",
            customers,
            f"n, {among(2)}, LEFT(SHA2(n, 256), 24), CONCAT(n, '@example.org'), n, {time}",
        ),
        "stock": (
            f"{counter(LARGE)}, {needs('tool')}, {needs('depot')}, KEY here (depot_id, tool_id)",
            stock,
            f"n, {among(50)}, {among(2)}",
        ),
        "rental": (
            f"{counter(LARGE)}, taken datetime NOT NULL, {needs('stock', LARGE)}, "
            f"{needs('customer', LARGE)}, returned datetime, {needs('clerk')}, "
            "UNIQUE KEY once (taken, stock_id, customer_id)",
            rentals,
            f"n, {time}, {among(stock)}, {among(customers)}, {time} + INTERVAL 3 DAY, {among(4)}",
        ),
        "payment": (
            f"{counter(LARGE)}, {needs('customer', LARGE)}, {needs('clerk')}, rental_id int, "
            f"{link('rental_id', 'rental', 'SET NULL')}, amount decimal(5,2) NOT NULL, "
            "paid datetime NOT NULL, KEY newest (paid DESC)",
            rentals,
            f"n, {among(customers)}, {among(4)}, n, n % 1000 / 100, {time}",
        ),
    }


def statements(rentals: int = 100) -> list[str]:
    """They must run in one session."""
    made = ["SET foreign_key_checks = 0", "CREATE TEMPORARY TABLE numbers (n int PRIMARY KEY)"]
    digits = " UNION ".join(f"SELECT {digit} AS d" for digit in range(10))
    places = range(len(str(max(rentals, 100) - 1)))
    number = " + ".join(f"p{place}.d * {10**place}" for place in places)
    sources = ", ".join(f"({digits}) AS p{place}" for place in places)
    made.append(f"INSERT INTO numbers SELECT 1 + {number} FROM {sources} ORDER BY 1")
    for table, (columns, count, values) in tables(rentals).items():
        made += [
            f"CREATE TABLE {table} ({columns}, {CHANGED}) COMMENT 'Each {table}'",
            f"INSERT INTO {table} SELECT {values}, '2025-02-15' FROM numbers WHERE n <= {count}",
        ]
    return [
        *made,
        "CREATE VIEW takings AS SELECT clerk_id, SUM(amount) AS total FROM payment GROUP BY 1",
        "CREATE TRIGGER describe_tool AFTER INSERT ON tool FOR EACH ROW "
        "INSERT INTO tool_text (id, notes) VALUES (NEW.id, NEW.notes)",
    ]
