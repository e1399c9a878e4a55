//! Takes a list apart as it arrives, since it may be of any size.
//!
//! ```text
//! "k8s\0", then an envelope { 1: type, 2: list { 1: metadata, 2: item, 2: item, ... }, ... }
//! ```

use anyhow::{Result, bail, ensure};
use futures::io::Take;
use futures::{AsyncRead, AsyncReadExt};
use prost::Message;

use super::meta::ListMeta;

const MAGIC: [u8; 4] = *b"k8s\0";
/// A key holds the number of a field, and here always says that a length follows.
const FIRST_FIELD: usize = 1 << 3 | 2;
const SECOND_FIELD: usize = 2 << 3 | 2;
const MAX_VARINT_BYTES: usize = 10;
/// Far above what etcd stores as one object.
const MAX_FIELD_BYTES: usize = 64 << 20;

pub struct List<R> {
    pub metadata: ListMeta,
    rest: Take<R>,
    item: Vec<u8>,
}

impl<R: AsyncRead + Unpin> List<R> {
    /// Reads as far as the first item.
    pub async fn open(mut body: R) -> Result<Self> {
        let mut magic = [0; 4];
        body.read_exact(&mut magic).await?;
        ensure!(magic == MAGIC, "the answer is not protobuf");
        let mut bytes = Vec::new();
        read_field(&mut body, FIRST_FIELD, &mut bytes).await?;
        let length = read_length(&mut body, SECOND_FIELD).await?;
        let mut rest = body.take(length as u64);
        read_field(&mut rest, FIRST_FIELD, &mut bytes).await?;
        Ok(Self { metadata: ListMeta::decode(bytes.as_slice())?, rest, item: bytes })
    }

    /// `None` only at the end of a list that is whole.
    pub async fn next(&mut self) -> Result<Option<&[u8]>> {
        if self.rest.limit() == 0 {
            // A connection is used again only once its response has been read to the end.
            futures::io::copy(self.rest.get_mut(), &mut futures::io::sink()).await?;
            return Ok(None);
        }
        read_field(&mut self.rest, SECOND_FIELD, &mut self.item).await?;
        Ok(Some(&self.item))
    }
}

async fn read_field(body: &mut (impl AsyncRead + Unpin), key: usize, bytes: &mut Vec<u8>) -> Result<()> {
    let length = read_length(body, key).await?;
    ensure!(length <= MAX_FIELD_BYTES, "the list has an object of {length} bytes");
    bytes.resize(length, 0);
    Ok(body.read_exact(bytes).await?)
}

async fn read_length(body: &mut (impl AsyncRead + Unpin), key: usize) -> Result<usize> {
    ensure!(read_varint(body).await? == key, "the answer is not a list");
    read_varint(body).await
}

async fn read_varint(body: &mut (impl AsyncRead + Unpin)) -> Result<usize> {
    let mut bytes = [0; MAX_VARINT_BYTES];
    for last in 0..MAX_VARINT_BYTES {
        body.read_exact(&mut bytes[last..=last]).await?;
        if bytes[last] < 0x80 {
            return Ok(prost::decode_length_delimiter(&bytes[..=last])?);
        }
    }
    bail!("the list has a number without an end")
}
