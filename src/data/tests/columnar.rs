use std::sync::Arc;

use arrow_array::types::{Float32Type, Int8Type};
use arrow_array::*;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use arrow_schema::{DataType, Field};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};

use super::Folder;

pub fn parquet(batch: &RecordBatch, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn arrow_file(batch: &RecordBatch, compression: Option<CompressionType>) -> Vec<u8> {
    let options = IpcWriteOptions::default().try_with_compression(compression).unwrap();
    let mut writer = FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

fn arrow_stream(batches: &[RecordBatch]) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &batches[0].schema()).unwrap();
    batches.iter().for_each(|batch| writer.write(batch).unwrap());
    writer.into_inner().unwrap()
}

fn table(columns: Vec<(&str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, array)| (name, array, true))).unwrap()
}

fn many_types() -> RecordBatch {
    let text = vec![Some("a label that is not inline"), None];
    let inner: ArrayRef = Arc::new(StringViewArray::from(text.clone()));
    let lists = [Some([Some(1.0), Some(2.0)]), None];
    table(vec![
        ("nested", Arc::new(StructArray::from(vec![(Arc::new(Field::new("v", DataType::Utf8View, true)), inner)]))),
        ("nothing", Arc::new(NullArray::new(2))),
        ("list", Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(lists))),
        ("view", Arc::new(StringViewArray::from(text.clone()))),
        ("large", Arc::new(LargeStringArray::from(text))),
        ("category", Arc::new(DictionaryArray::<Int8Type>::from_iter(["x", "y"]))),
        ("flag", Arc::new(BooleanArray::from(vec![true, false]))),
        ("id", Arc::new(UInt64Array::from(vec![u64::MAX, u64::MAX - 1]))),
        ("score", Arc::new(Float32Array::from(vec![Some(0.7), None]))),
        ("money", Arc::new(Decimal128Array::from(vec![150, -5]).with_precision_and_scale(9, 2).unwrap())),
        ("day", Arc::new(Date32Array::from(vec![0, 31]))),
        ("__index_level_0__", Arc::new(Int64Array::from(vec![7, 3]))),
    ])
}

fn numbered(rows: usize) -> (RecordBatch, Vec<String>) {
    let label = |row: usize| (!row.is_multiple_of(7)).then(|| format!("g{}", row % 5));
    let batch = table(vec![
        ("n", Arc::new(Int64Array::from_iter_values(0..rows as i64))),
        ("label", Arc::new(StringArray::from_iter((0..rows).map(label)))),
    ]);
    (batch, (0..rows).map(|row| format!("{}|{row}", label(row).unwrap_or_default())).collect())
}

#[test]
fn every_type_arrives_from_every_codec() {
    let batch = many_types();
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::LZ4_RAW,
        Compression::GZIP(Default::default()),
        Compression::ZSTD(Default::default()),
        Compression::BROTLI(Default::default()),
    ];
    let parquets = codecs.map(|codec| parquet(&batch, WriterProperties::builder().set_compression(codec)));
    let arrows = [None, Some(CompressionType::LZ4_FRAME), Some(CompressionType::ZSTD)].map(|c| arrow_file(&batch, c));
    for bytes in parquets.into_iter().chain(arrows).chain([arrow_stream(&[many_types()])]) {
        let folder = Folder::of("data", bytes);
        assert_eq!(folder.open().unwrap().headers().len(), 11);
        let rows =
            ["1970-01-01|1.50|0.7|18446744073709551615|true|x|0.7", "1970-02-01|-0.05||18446744073709551614|false|y|"];
        assert_eq!(folder.rows("day money #score id flag category score"), rows);
        assert_eq!(folder.rows("*list large"), ["[1.0, 2.0]|a label that is not inline", "|"]);
        assert_eq!(folder.rows("view"), ["a label that is not inline", ""]);
        assert_eq!(folder.rows("").len(), 2);
        let batch = &folder.batches("view #score").unwrap()[0];
        let dictionary = DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8));
        assert_eq!([batch.column(0).data_type(), batch.column(1).data_type()], [&dictionary, &DataType::Float32]);
    }
}

#[test]
fn row_groups_of_any_size_give_each_row_once() {
    let (batch, rows) = numbered(5000);
    for (group_rows, has_dictionary) in [(5000, true), (5000, false), (1234, true), (10, true)] {
        let properties = WriterProperties::builder()
            .set_max_row_group_row_count(Some(group_rows))
            .set_dictionary_enabled(has_dictionary)
            .set_write_batch_size(100)
            .set_data_page_row_count_limit(100);
        let folder = Folder::of("a.parquet", parquet(&batch, properties)).parts_of(333);
        assert_eq!(folder.rows("label n"), rows);
        assert!(folder.batches("n").unwrap().iter().all(|batch| batch.num_rows() < 2 * 333));
    }
}

#[test]
fn a_stream_may_replace_its_dictionary() {
    let batch = |labels: [&str; 2]| table(vec![("a", Arc::new(DictionaryArray::<Int8Type>::from_iter(labels)))]);
    let stream = arrow_stream(&[batch(["x", "y"]), batch(["y", "z"])]);
    assert_eq!(Folder::of("a.arrows", stream).parts_of(1).rows("a"), ["x", "y", "y", "z"]);
}

fn small_files() -> [(&'static str, Vec<u8>); 3] {
    let (batch, _) = numbered(20);
    [
        ("a.parquet", parquet(&batch, WriterProperties::builder())),
        ("a.arrow", arrow_file(&batch, Some(CompressionType::ZSTD))),
        ("a.arrows", arrow_stream(&[batch.clone(), batch])),
    ]
}

#[test]
fn a_file_cut_anywhere_is_an_error_that_names_it() {
    for (name, whole) in small_files() {
        for length in 0..whole.len() {
            let error = Folder::of(name, &whole[..length]).error("label n");
            assert!(error.message.starts_with(&format!("`{name}` ")), "{length}: {error}");
        }
    }
}

#[test]
fn a_damaged_byte_never_changes_the_number_of_rows() {
    for (name, whole) in small_files() {
        let rows = Folder::of(name, &whole).rows("").len();
        for position in 0..whole.len() {
            let mut damaged = whole.clone();
            damaged[position] ^= 0x55;
            match Folder::of(name, damaged).batches("label n") {
                Ok(batches) => {
                    assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), rows, "{name} {position}")
                }
                Err(error) => assert!(error.message.contains(name) && !error.message.contains('\n'), "{error}"),
            }
        }
    }
}

#[test]
fn a_batch_that_would_expand_too_far_is_refused() {
    let batch = table(vec![("n", Arc::new(Int64Array::from(vec![0; 1000])))]);
    let mut bytes = arrow_file(&batch, Some(CompressionType::ZSTD));
    let stated = memchr::memmem::find(&bytes, &8000u64.to_le_bytes()).unwrap();
    bytes[stated..stated + 8].copy_from_slice(&(1u64 << 40).to_le_bytes());
    assert_eq!(
        Folder::of("a.arrow", bytes).error("n").message,
        "`a.arrow` has a batch that would expand past the limit of 1024 MiB"
    );
}

#[test]
fn a_page_that_would_expand_too_far_is_refused() {
    let mut bytes = parquet(&numbered(20).0, WriterProperties::builder());
    // The size in the first page header, which follows the magic and the page's type.
    bytes[7..12].copy_from_slice(&[0xfe, 0xff, 0xff, 0xff, 0x0f]);
    let message = "`a.parquet` has a page that would expand past the limit of 256 MiB";
    assert_eq!(Folder::of("a.parquet", bytes).error("n").message, message);
}

#[test]
fn text_that_is_not_utf8_is_an_error() {
    let texts = vec!["Qq", "a label that is not inline: Zz"];
    let columns: [ArrayRef; 3] = [
        Arc::new(StringArray::from(texts.clone())),
        Arc::new(LargeStringArray::from(texts.clone())),
        Arc::new(StringViewArray::from(texts)),
    ];
    for (column, mark) in columns.iter().flat_map(|column| [b"Qq", b"Zz"].map(|mark| (column, mark))) {
        let mut bytes = arrow_file(&table(vec![("t", column.clone())]), None);
        let at = memchr::memmem::find(&bytes, mark).unwrap();
        bytes[at] = 0xff;
        assert_eq!(Folder::of("a.arrow", bytes).error("t").code, "corrupt-file");
    }
}

#[test]
fn a_number_too_large_for_its_type_is_an_error() {
    let batch = table(vec![("n", Arc::new(Int8Array::from([77, 3].repeat(500))))]);
    let mut bytes = parquet(&batch, WriterProperties::builder());
    let at = memchr::memmem::find(&bytes, &[77, 0, 0, 0, 3]).unwrap();
    bytes[at + 1] = 1;
    assert_eq!(Folder::of("a.parquet", bytes).error("n").code, "corrupt-file");
}
