CREATE TABLE `_floodmark_state` (
  `table_name` varchar(128) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `source` varchar(640) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `format_version` int NOT NULL,
  `version` bigint NOT NULL,
  `table_identity` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `load_ids` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `checkpoint_json` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `updated_at` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `runs_json` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
  PRIMARY KEY (`table_name`,`source`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;
INSERT INTO _floodmark_state VALUES ('typed_cdc', 'postgresql://<postgres address>/<postgres database>#public.typed', 1, 1, '', '443c1a027749a26acbd9d1638e109cc9', '', '2027-01-01 02:06:00.069681+00:00', '{\"format\":1,\"masks\":{\"secret\":\"sha256\"},\"runs\":[{\"started_at\":\"2027-01-01 02:06:00.010580+00:00\",\"seconds\":0.056,\"strategy\":\"cdc\",\"rows\":[2,2,0,0],\"commits\":1}]}');
INSERT INTO _floodmark_state VALUES ('typed_scd2', 'postgresql://<postgres address>/<postgres database>#public.typed', 1, 1, 'floodmark:815a5fb5a5ba0fd88bc5f664db912479', '4634e9a0c484e0cd252993496e2fe9dc', '{\"format\":1,\"cursor\":\"\",\"filter\":\"\",\"query\":\"\",\"mark\":null,\"origin\":\"run\",\"start\":null,\"start_included\":true,\"holds\":[],\"ahead\":true,\"had_rows\":true,\"identity_columns\":[],\"backfill\":null,\"validity_columns\":[\"_valid_from\",\"_valid_to\"],\"files\":[],\"memo\":\"\"}', '2027-01-01 02:06:00.172752+00:00', '{\"format\":1,\"masks\":{\"secret\":\"sha256\"},\"runs\":[{\"started_at\":\"2027-01-01 02:06:00.121618+00:00\",\"seconds\":0.05,\"strategy\":\"scd2\",\"rows\":[2,2,0,0],\"commits\":1}]}');
CREATE TABLE `typed_cdc` (
  `id` int DEFAULT NULL,
  `code` varchar(5) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin NOT NULL,
  `tags` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
  `home` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
  `size` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
  `amount` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
  `secret` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
  PRIMARY KEY (`code`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;
INSERT INTO typed_cdc VALUES (1, 'en   ', '{a,\"b c\"}', '(Oslo,1)', 'L', '1.50', 'd9bf472c1cdbe41202babecda7ff578cdf8a37f1b19e236ed271c7edea5679a2');
INSERT INTO typed_cdc VALUES (2, 'fr   ', '{}', NULL, 'S', '20', '5715645daf2e3327d9d6e69955145af1015e6c005073f29f0ce5af10b7740717');
CREATE TABLE `typed_scd2` (
  `id` int DEFAULT NULL,
  `code` varchar(5) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `tags` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
  `home` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
  `size` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
  `amount` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
  `secret` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_bin,
  `_valid_from` datetime(6) DEFAULT NULL,
  `_valid_to` datetime(6) DEFAULT NULL,
  KEY `code` (`code`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci COMMENT='floodmark:815a5fb5a5ba0fd88bc5f664db912479';
INSERT INTO typed_scd2 VALUES (1, 'en   ', '{a,\"b c\"}', '(Oslo,1)', 'L', '1.50', 'd9bf472c1cdbe41202babecda7ff578cdf8a37f1b19e236ed271c7edea5679a2', '2027-01-01 02:06:00.168898', NULL);
INSERT INTO typed_scd2 VALUES (2, 'fr   ', '{}', NULL, 'S', '20', '5715645daf2e3327d9d6e69955145af1015e6c005073f29f0ce5af10b7740717', '2027-01-01 02:06:00.168898', NULL);
