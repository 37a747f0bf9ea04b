<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-slidelight-model">
    <comment>Slidelight model</comment>
    <icon name="slidelight"/>
    <glob pattern="*$model"/>
  </mime-type>
  <mime-type type="image/x-whole-slide">
    <comment>Whole-slide image</comment>
    $slides
  </mime-type>
</mime-info>
