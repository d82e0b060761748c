WITH cells AS (
  SELECT
    level0, level1, level2, level3, level4,
    CAST(COUNT(*) AS DECIMAL(38, 0)) AS n_gh
  FROM (SELECT LEFT((src.`origin` COLLATE UTF8_BINARY), 1) AS level0, TRUNC(CAST(CONVERT_TIMEZONE('UTC', 'UTC', TIMESTAMP_NTZ '1970-01-01 00:00:00' + UNIX_MICROS(src.`time_hour`) * INTERVAL '0.000001' SECOND) AS DATE), 'WEEK') AS level1, TRUNC(CAST(CONVERT_TIMEZONE('UTC', 'UTC', TIMESTAMP_NTZ '1970-01-01 00:00:00' + UNIX_MICROS(src.`time_hour`) * INTERVAL '0.000001' SECOND) AS DATE), 'MONTH') AS level2, CAST(EXTRACT(HOUR FROM CONVERT_TIMEZONE('UTC', 'UTC', TIMESTAMP_NTZ '1970-01-01 00:00:00' + UNIX_MICROS(src.`time_hour`) * INTERVAL '0.000001' SECOND)) AS INT) AS level3, (src.`wind_dir` DIV 90 - CASE WHEN src.`wind_dir` % 90 < 0 THEN 1 ELSE 0 END) AS level4, CASE WHEN ABS(src.`temp`) < 1e290 THEN CASE WHEN ABS(src.`temp` / 0.5 + 0.5) < 1e18 THEN CAST(FLOOR(src.`temp` / 0.5 + 0.5) AS DOUBLE) ELSE src.`temp` / 0.5 + 0.5 END - CASE WHEN src.`temp` < CASE WHEN ABS(src.`temp` / 0.5 + 0.5) < 1e18 THEN CAST(FLOOR(src.`temp` / 0.5 + 0.5) AS DOUBLE) ELSE src.`temp` / 0.5 + 0.5 END * 1 / 2 THEN 1 ELSE 0 END ELSE src.`temp` END AS level5 FROM (SELECT * FROM weather AS whole WHERE `month` <= 6) AS src) AS leveled
  WHERE
    level0 IS NOT NULL AND level1 IS NOT NULL AND level2 IS NOT NULL AND level3 IS NOT NULL AND level4 IS NOT NULL AND level5 IS NOT NULL
  GROUP BY
    level0, level1, level2, level3, level4, level5
), classes AS (
  SELECT
    SUM(n_gh) AS n_g,
    SUM(n_gh * (n_gh - 1)) AS agreeing
  FROM cells
  GROUP BY
    level0, level1, level2, level3, level4
)
SELECT
  CAST(COALESCE(SUM(n_g * (n_g - 1)), 0) / 2 AS DECIMAL(38, 0)) AS pairs,
  CAST(COALESCE(SUM(agreeing), 0) / 2 AS DECIMAL(38, 0)) AS agreeing_pairs
FROM classes
