#include <opencv2/core.hpp>

int main() {
  cv::Mat twice = 2 * cv::Mat::eye(3, 3, CV_64F);
  return cv::determinant(twice) != 8;
}
