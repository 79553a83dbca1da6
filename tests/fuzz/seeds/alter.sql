ALTER TABLE t ADD (c int, d text), MODIFY e enum('a') CHARSET utf8 AFTER k, DROP INDEX i, /*!5 COMMENT = 'x' */
