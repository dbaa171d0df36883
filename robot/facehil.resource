*** Settings ***
Documentation       What every suite of this project starts from.
Library             FaceHil


*** Variables ***
${TARGET}           renode
${BAUD}             ${EMPTY}    # 115200, or the rate in serial:PORT@BAUD
${REPORTS}          ${CURDIR}/../reports
${FIRMWARE_DIR}     ${CURDIR}/../firmware
