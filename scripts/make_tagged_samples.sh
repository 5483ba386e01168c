#!/usr/bin/env bash
# Writes tests/data/tagged: one small picture in each format, with the tags that a copy may keep, and
# the word SECRET wherever else exiftool can put one.
#
# It needs Debian's ffmpeg, libheif-examples, libimage-exiftool-perl and libjxl-tools.
set -euo pipefail
cd "$(dirname "$0")/../tests/data/tagged"
rm -f photo.*

for extension in jpg png webp tif gif; do
  ffmpeg -v error -i ../../../assets/astronaut.jpg -vf crop=220:220:120:10,scale=64:64,format=rgb24 photo.$extension
done
heif-enc -q 30 --thumb 32 photo.png -o photo.heic
heif-enc -q 30 --thumb 32 --avif photo.png -o photo.avif
cjxl --quiet -d 4 --container=1 photo.png photo.jxl

tag() { exiftool -q -q -m -overwrite_original "$@"; }
ffmpeg -v error -i photo.png -vf scale=16:16 thumbnail.jpg
tag -Comment=SECRET thumbnail.jpg photo.{jpg,gif,png}
tag -Artist='Zoë Author' -Copyright='EXIF copyright' -Make=Maker -Model='Model 5' -FNumber=2.8 \
  -DateTimeOriginal='2020:01:02 03:04:05' \
  -GPSLatitude=48.85 -GPSLatitudeRef=N -GPSLongitude=2.29 -GPSLongitudeRef=E \
  -XMP-dc:Rights='XMP copyright' -XMP-GPano:ProjectionType=equirectangular \
  -{SerialNumber,OwnerName,ImageDescription,Software,UserComment,GPSProcessingMethod}=SECRET \
  -XMP-{dc:Title,dc:Subject,iptcExt:PersonInImage,GPano:CaptureSoftware}=SECRET \
  -XMP-mwg-rs:RegionInfo='{RegionList=[{Area={X=0.5,Y=0.5,W=0.5,H=0.5},Name=SECRET,Type=Face}]}' \
  photo.*
tag -IPTC:Credit='IPTC credit' -IPTC:City=Zürich -IPTC:{Caption-Abstract,Keywords}=SECRET photo.{jpg,tif}
tag '-ThumbnailImage<=thumbnail.jpg' photo.{jpg,png,webp}
tag -PNG:Author='PNG author' photo.png
rm thumbnail.jpg
